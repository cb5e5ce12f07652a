"""The calls, by subject. Each parses its input, calls one function below it and formats the result."""
