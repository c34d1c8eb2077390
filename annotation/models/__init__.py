from annotation.models.campaigns import Campaign, Item, Method, Seat
from annotation.models.work import Assignment, Comment, Submission

__all__ = ["Assignment", "Campaign", "Comment", "Item", "Method", "Seat", "Submission"]
