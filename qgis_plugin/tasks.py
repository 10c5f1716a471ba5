"""Algorithms that a single click runs in the background."""

from __future__ import annotations

from typing import Callable

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
)

from .about import NAME
from .messages import tell


class _Feedback(QgsProcessingFeedback):
    error = ""

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.error = self.error or error
        super().reportError(error, fatalError)


class Tasks:
    """The task bar of QGIS shows their progress, and cancels them."""

    def __init__(self) -> None:
        # A task only borrows its context and feedback.
        self.running: dict[str, tuple[_Feedback, QgsProcessingContext]] = {}

    def run(self, name: str, parameters: dict, then: Callable[[], None] = lambda: None) -> None:
        """Start an algorithm unless it is running, and call `then` if it succeeds."""
        if name in self.running:
            return
        algorithm = QgsApplication.processingRegistry().algorithmById(f"{NAME}:{name}")
        feedback, context = self.running[name] = _Feedback(), QgsProcessingContext()
        context.setProject(QgsProject.instance())

        def ended(succeeded: bool, outputs: dict) -> None:
            del self.running[name]
            if succeeded:
                then()
            elif not feedback.isCanceled():
                tell(feedback.error, Qgis.MessageLevel.Critical)

        task = QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
        task.executed.connect(ended)
        QgsApplication.taskManager().addTask(task)
        tell(f"{algorithm.displayName()}: started. The status bar shows how far it is.")

    def cancel(self) -> None:
        for feedback, _ in self.running.values():
            feedback.cancel()
