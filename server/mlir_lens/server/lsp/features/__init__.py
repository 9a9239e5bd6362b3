"""One module for each feature. `lsp/routes.py` lists their handlers."""
