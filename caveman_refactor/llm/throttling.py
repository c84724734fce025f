"""A model behind the limits that the runs of a batch share."""

import threading
from dataclasses import dataclass, field

from caveman_refactor.errors import EndpointError
from caveman_refactor.llm import Completion, Model, OutOfBudget, Request, RequestRefused
from caveman_refactor.llm.tokens import estimate

_FAILURES_IN_A_ROW = 3


@dataclass
class Budget:
    """The batch's token budget, with what requests in flight may cost set aside."""

    limit: int | None
    spent: int = 0
    reserved: int = 0
    changed: threading.Condition = field(default_factory=threading.Condition)

    def reserve(self, tokens: int) -> None:
        with self.changed:
            while self.limit is not None and self.spent + self.reserved + tokens > self.limit:
                if not self.reserved:
                    raise OutOfBudget(f"the batch's budget of {self.limit:,} tokens is spent (--total-budget)")
                self.changed.wait()
            self.reserved += tokens

    def settle(self, reserved: int, spent: int) -> None:
        with self.changed:
            self.reserved -= reserved
            self.spent += spent
            self.changed.notify_all()


@dataclass
class ThrottledModel:
    """A model with a limit on requests in flight and on tokens. After a lasting fault, it is sent nothing more."""

    model: Model
    slots: threading.Semaphore
    budget: Budget
    fault: EndpointError | None = None
    failures_in_a_row: int = 0

    def __post_init__(self) -> None:
        self.name, self.max_tokens, self.is_small = self.model.name, self.model.max_tokens, self.model.is_small

    def complete(self, request: Request) -> Completion:
        texts = [message.content for message in request.messages]
        if request.rewriting:
            texts.append(request.rewriting.text)
        likely, spent = sum(map(estimate, texts)), 0
        with self.slots:
            if self.fault:
                raise EndpointError(f"Not tried, because: {self.fault}")
            self.budget.reserve(likely)
            try:
                completion = self.model.complete(request)
                spent, self.failures_in_a_row = completion.usage.total, 0
                return completion
            except RequestRefused:
                raise  # it says nothing about the other functions
            except EndpointError as error:
                self.failures_in_a_row += 1
                if error.lasting or self.failures_in_a_row >= _FAILURES_IN_A_ROW:
                    self.fault = error
                raise
            finally:
                self.budget.settle(likely, spent)
