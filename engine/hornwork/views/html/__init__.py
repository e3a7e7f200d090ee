"""The HTML page about a run: written once by `report`, and served live by `serve`."""
