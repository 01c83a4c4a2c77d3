"""Users' functions and estimators as nodes: the engine's way into the interpreter.

The engine decides which rows code sees, and when it runs. These modules find the code, take its
fingerprint, and convert what goes in and out.
"""

from quantdag._user_code.errors import original
from quantdag._user_code.handed import refer

__all__ = ["original", "refer"]
