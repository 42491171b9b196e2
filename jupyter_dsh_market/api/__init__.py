"""The operations of `openapi.yaml`, which the server offers by HTTP and the widget by its comm."""
