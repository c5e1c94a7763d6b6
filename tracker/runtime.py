"""onnxruntime, set up for many small calls from a pool of threads."""

import os

# Official builds upload telemetry unless this is set before they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

INPUT = "bands"


def session(model: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
