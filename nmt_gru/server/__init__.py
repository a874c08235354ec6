"""The HTTP API, which is LibreTranslate's, and the page that uses it."""
