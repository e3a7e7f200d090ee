"""The bundled coordinator, `drive`: it advances a run and calls a worker for each hand-out."""
