from annotation.models.campaigns import Campaign, Item, Method, Seat
from annotation.models.editing import Draft, WantedEmbedding
from annotation.models.work import Assignment, Comment, Submission

__all__ = [
    "Assignment",
    "Campaign",
    "Comment",
    "Draft",
    "Item",
    "Method",
    "Seat",
    "Submission",
    "WantedEmbedding",
]
