"""Lessons and candidate increments, drawn from task memories."""

from lab.distill.lessons import Lesson, LessonStore, Source
from lab.distill.result import Distillation, Figures, Proposal

__all__ = ["Distillation", "Figures", "Lesson", "LessonStore", "Proposal", "Source"]
