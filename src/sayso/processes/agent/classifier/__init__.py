"""The default classifier: a small multilingual model that runs on a CPU, with no API key."""

import os

from sayso.processes.agent.classifier.classify import LocalClassifier

__all__ = ["LocalClassifier"]

# Before ONNX Runtime is imported, which would otherwise report its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
