"""One module per `--format`, each with `render(findings, problems) -> str`."""
