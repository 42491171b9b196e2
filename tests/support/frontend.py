"""A front end that keeps what it is shown and answers as it is told."""

from jupyter_dsh_market.agent.types.events import Notice
from jupyter_dsh_market.agent.types.frontend import Approval, Frontend


class Recorder(Frontend):
    """`decide` is a choice, a `Decision` or a function of a request; None means nobody is there.

    `answer` is the answers to any form, or a function of the form.
    """

    def __init__(self, decide=None, answer=None):
        self.decide = decide
        self.answer = answer
        self.events = []
        self.reviews = []
        self.forms = []

    @property
    def requests(self):
        return [request for review in self.reviews for request in review]

    @property
    def notices(self):
        return [event.text for event in self.events if isinstance(event, Notice)]

    def show(self, event):
        self.events.append(event)

    def review(self, requests):
        self.reviews.append(list(requests))
        if self.decide is None:
            return None
        choices = [self.decide(r) if callable(self.decide) else self.decide for r in requests]
        return [Approval(choice) if isinstance(choice, str) else choice for choice in choices]

    def ask(self, form):
        self.forms.append(form)
        return self.answer(form) if callable(self.answer) else self.answer
