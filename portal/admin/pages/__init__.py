"""One module a subject. Each view parses its input, calls one function below it and shows the result."""
