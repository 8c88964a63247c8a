"""Survey editing: detection and imputation on a table, class by class."""
