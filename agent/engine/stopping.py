"""How an interrupt or a failure ends a run."""

from asyncio import CancelledError

from agent.context.folding import DoesNotFitError
from agent.core.errors import EndRefusedError, FarthingError, ProviderError
from agent.engine.budget import BudgetError
from agent.engine.workflows.base import Stop


def stop_for(error: CancelledError | FarthingError) -> Stop:
    match error:
        case CancelledError():
            return Stop("interrupted", "Interrupted.")
        case BudgetError() | DoesNotFitError():
            return Stop("budget", str(error))
        case EndRefusedError():
            return Stop("not_fixed", str(error))
        case ProviderError():
            return Stop("provider_error", str(error))
    return Stop("error", str(error))
