"""The result, drawn for each kind of reader."""
