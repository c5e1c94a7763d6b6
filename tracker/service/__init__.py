"""The Python API: joins the store, the engine and the pipeline, and builds the messages."""
