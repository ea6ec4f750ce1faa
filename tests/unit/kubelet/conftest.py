from ..features.conftest import box, fleet

__all__ = ["box", "fleet"]
