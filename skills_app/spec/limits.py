"""The stated limits. Input past one is refused before any work is done on it."""

MEGABYTE = 1024 * 1024

SKILLS_PER_RELEASE = 5_000
SKILL_BYTES = MEGABYTE
SCHEMA_DEPTH = 32
IMPORT_BYTES = 20 * MEGABYTE
# The API leaves a larger file to the worker, and the page an import of more skills.
IMPORT_BYTES_AT_ONCE = 64 * 1024
IMPORT_SKILLS_AT_ONCE = 100
# For which such an import's report is kept.
IMPORT_DAYS = 7
PDF_PAGES = 300
# For reading one document: seconds of one core, and bytes. Further documents wait their turn.
DOCUMENT_SECONDS, DOCUMENT_MEMORY, DOCUMENTS_AT_ONCE = 120, 1024 * MEGABYTE, 2
# An import, and the form around it.
REQUEST_BYTES = IMPORT_BYTES + MEGABYTE
ARGUMENT_BYTES = MEGABYTE
REPLY_BYTES = 2 * MEGABYTE
# Of a reply that is no text.
FILE_BYTES = 10 * MEGABYTE
# A streamed answer spends a few hundred bytes on each token.
STREAM_BYTES = 32 * MEGABYTE
MESSAGE_CHARACTERS = 8_000
LAST_REPLY_CHARACTERS = 100_000
TIMEOUT_SECONDS = 120
RETRIES = 5
# Of a connection, beside its main one.
MORE_CREDENTIALS = 10
CERTIFICATE_CHARACTERS = 64_000
USER_TOKEN_CHARACTERS = 8_000
USER_TOKEN_HOURS = 24
RESULT_TOKENS = 8_000
LAST_GOOD_HOURS = 7 * 24
WORKFLOW_STEPS = 100
# Of steps within steps, and of tools that use tools.
NESTING = 8
REPEATS = 100
SIDE_BY_SIDE = 8
STEPS_PER_RUN = 1_000
GUARDS_PER_SKILL = 100
# Of one guard, or of one confirmation.
LOOKUPS = 10
# For all the guards of one call, and its confirmation.
LOOKUP_CALLS = 100
# For the look-ups that only guards in watch mode need.
WATCH_SECONDS = 5
# Of the real calls that a change's guards are tried on.
REPLAY_DAYS = 7
CALLS_REPLAYED = 5_000
REPLAY_SECONDS = 10
REPLAYED_CALLS_LISTED = 50
FACT_BYTES = 16 * 1024
FACT_HOURS = 24
# How long a session with an upstream MCP server is kept unused. One over SSE holds a stream in its worker.
MCP_SESSION_HOURS = 24
MCP_STREAM_SECONDS = 30 * 60
MCP_STREAMS = 200
GUARD_MESSAGE_CHARACTERS = 4_000
ESCALATION_HOURS = 30 * 24
# A supervisor's.
NOTE_CHARACTERS = 2_000
COMPANIONS = 20
# Before a test case's own message.
EARLIER_MESSAGES = 20
# Of a binding's XML template, or its GraphQL text.
REQUEST_TEXT_CHARACTERS = 50_000
EXPRESSION_CHARACTERS = 2_000
# Rows and values within one another. A formula that goes deeper is shown as CEL.
ROW_DEPTH = 14
# For all the formulas of one step, or all the error rules of one reply.
FORMULA_OPERATIONS = 500_000
FORMULA_CHARACTERS = 8_000_000
FORMULA_DIGITS = 400
# Without any data, as in the form and the checks.
FORMULA_CHECK_OPERATIONS = 20_000
FORMULA_OPERATIONS_PER_RUN = 5_000_000
# A schema level takes two JSON levels, and the rest is for the document around it.
JSON_DEPTH = 100
# Each level may become an object and a list.
XML_DEPTH = 48
