"""The jobs as functions on data frames, and the saving of their results. `harness` offers them by name."""
