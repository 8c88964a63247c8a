"""Runs R functions in a child process, under limits on time and memory."""

from rbridge.outcome import Outcome, Status
from rbridge.session import RSession
from rbridge.worker import Limits, Worker

__all__ = ["Limits", "Outcome", "RSession", "Status", "Worker"]
