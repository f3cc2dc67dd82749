"""Executes tools, workflows and chat turns. It is plain Python, without Django or Celery."""
