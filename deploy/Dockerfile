# From the repository's root: docker build -f deploy/Dockerfile -t skill-console .
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
WORKDIR /source
COPY requirements.txt ./
RUN python3 -m venv /opt/skill-console \
    && /opt/skill-console/bin/pip install --no-cache-dir --no-deps --require-hashes -r requirements.txt
COPY pyproject.toml README.md ./
COPY console console
COPY skills_app skills_app
COPY templates templates
RUN /opt/skill-console/bin/pip install --no-cache-dir --no-deps .

FROM ${PYTHON_IMAGE}
RUN useradd --uid 10001 --user-group --home-dir /var/lib/skill-console skill-console \
    && install -d -m 700 -o skill-console -g skill-console /var/lib/skill-console /var/cache/skill-console
COPY --from=build /opt/skill-console /opt/skill-console
ENV PATH=/opt/skill-console/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    SKILL_CONSOLE_HOME=/var/lib/skill-console \
    HF_HOME=/var/cache/skill-console
USER 10001
WORKDIR /var/lib/skill-console
EXPOSE 8000
ENTRYPOINT ["skill-console"]
CMD ["web", "--host", "0.0.0.0"]
