"""The market's REST API, which `openapi.yaml` describes.

The server offers it over HTTP, and the `%dsh market` widget offers it over a kernel comm. To add a
route, describe it in `openapi.yaml` and add a method named after its `operationId` to `Operations`.
"""
