"""Names the model `sworn` to lm-evaluation-harness, which has no way to find plug-ins.

`sworn.pth` imports this as Python starts. It loads nothing until the harness lists its own models.
"""

import sys


class _Finder:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name != "lm_eval.models":
            return
        __import__("lm_eval.api.registry")
        # An older harness has no such registry, and must go on working.
        registry = getattr(sys.modules["lm_eval.api.registry"], "model_registry", None)
        if registry is not None and "sworn" not in registry:
            registry.register("sworn", target="sworn.harness:SwornLM")


sys.meta_path.insert(0, _Finder)
