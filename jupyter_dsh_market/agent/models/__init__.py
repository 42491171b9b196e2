"""Chooses a model, sends it requests and explains its errors.

Other packages import only `choice`, `request` and `connections`. The rest import pydantic-ai or an
HTTP client, which is slow. Fixes for OpenAI-compatible servers go in `chat`.
"""
