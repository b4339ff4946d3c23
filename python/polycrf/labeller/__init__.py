"""Correcting a corpus in the browser (report, 3.1.9). Only `server` needs Flask."""

from polycrf.labeller.session import Session

__all__ = ["Session"]
