"""One request to a model provider. This is the only module that imports Pydantic AI."""

import os
import re
from typing import Any, NamedTuple, cast

# Read when Pydantic AI is used: no request may go anywhere but to the provider.
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from hornwork.errors import InputError
from hornwork.model.calls import CallResult, Fault
from hornwork.model.results import Usage
from hornwork.text import mask_secrets, truncate_line

# The default of 5 seconds can expire when hundreds of requests start together.
_CONNECT_TIMEOUT_SECONDS = 30
# Anthropic requires a limit, and a much higher one would need a streamed request.
_ANTHROPIC_MAX_TOKENS = 16_000
# Later versions of the API take no temperature.
_ANTHROPIC_TEMPERATURE_HEADERS = {"anthropic-version": "2023-06-01"}
# The smallest default context of a local server that drops the start of a longer prompt.
_MIN_LOCAL_CONTEXT_TOKENS = 2000
_SHORTEN_HINT = "Give the job fewer or smaller inputs, or use a model with a larger context."
_URL_CREDENTIALS = re.compile(r"(?<=://)[^\s/]*@")
# The first entry that matches applies.
_ERROR_KINDS: tuple[tuple[type[Exception], Fault, str], ...] = (
    (exceptions.ModelQuotaExceededError, Fault.CONFIGURATION, "The account has no quota left."),
    (exceptions.ModelRateLimitError, Fault.RATE_LIMIT, "The provider's rate limit was reached."),
    (exceptions.ModelOverloadedError, Fault.RATE_LIMIT, "The provider is overloaded."),
    (
        exceptions.ModelAuthenticationError,
        Fault.CONFIGURATION,
        "The provider rejected the API key. Check its environment variable.",
    ),
    (
        exceptions.ModelNotFoundError,
        Fault.CONFIGURATION,
        "The provider has no such model. Check --model and --base-url.",
    ),
    (
        exceptions.ModelContextWindowExceededError,
        Fault.REQUEST,
        f"The prompt is longer than the model's context. {_SHORTEN_HINT}",
    ),
    (exceptions.ContentFilterError, Fault.REQUEST, "The provider refused to answer."),
    (exceptions.ModelRequestRejectedError, Fault.REQUEST, "The provider rejected the request."),
    (exceptions.ModelConnectionError, Fault.TRANSIENT, "The connection to the provider failed."),
    (exceptions.UserError, Fault.CONFIGURATION, "The model cannot take this request."),
    (Exception, Fault.TRANSIENT, "The provider returned an error."),
)


class Response(NamedTuple):
    """The text of a complete reply, or else the `failure`; and the tokens used either way."""

    text: str = ""
    failure: CallResult | None = None
    usage: Usage | None = None
    cache_write_tokens: int = 0
    # Whether the request was rejected for a reason that may be its output schema.
    may_be_schema_error: bool = False


class ProviderClient:
    """A connection to the provider of `model`, for use in one event loop. It never retries."""

    def __init__(self, model: str, base_url: str | None) -> None:
        provider_name, _, model_name = model.partition(":")
        if base_url and provider_name == "openai":
            provider_name = "openai-chat"

        def create_provider(name: str) -> Provider[Any]:
            options = {"base_url": base_url} if base_url else {}
            return infer_provider_class(name)(**options)

        try:
            self._model = infer_model(f"{provider_name}:{model_name}", create_provider)
        except (exceptions.UserError, ValueError, ImportError) as error:
            reason = str(error).partition(" or pass it via")[0]
            raise InputError(f"The model {model} cannot be used: {reason}") from None
        except TypeError:
            hint = "For a server that speaks chat completions, use openai:NAME."
            raise InputError(f"The provider {provider_name} takes no base URL. {hint}") from None
        sdk_client: Any = getattr(self._model, "client", None)
        if hasattr(sdk_client, "max_retries"):
            # The coordinator relaunches, so that every request is counted.
            sdk_client.max_retries = 0
        timeout: Any = getattr(sdk_client, "timeout", None)
        if hasattr(timeout, "connect"):
            sdk_client.timeout = type(timeout)(
                **timeout.as_dict() | {"connect": _CONNECT_TIMEOUT_SECONDS}
            )
        self.in_flight_count = 0
        self._is_local_server = base_url is not None or provider_name == "ollama"
        self._is_anthropic = provider_name == "anthropic"
        self.supports_schema = bool(self._model.profile.get("supports_json_schema_output"))

    async def send_message(
        self, message: str, settings: dict[str, Any], schema: dict[str, Any] | None
    ) -> Response:
        """Send `message`. With `schema`, request the provider's structured output."""
        if self._is_anthropic:
            settings = {"max_tokens": _ANTHROPIC_MAX_TOKENS, **settings}
            if "temperature" in settings:
                settings["extra_headers"] = _ANTHROPIC_TEMPERATURE_HEADERS
        parameters = None
        if schema is not None:
            definition = OutputObjectDefinition(schema, name="output")
            parameters = ModelRequestParameters(output_mode="native", output_object=definition)
        self.in_flight_count += 1
        try:
            response = await model_request(
                self._model,
                [ModelRequest.user_text_prompt(message)],
                model_settings=cast(ModelSettings, settings),
                model_request_parameters=parameters,
                instrument=False,
            )
        except (exceptions.AgentRunError, exceptions.UserError) as error:
            return self._describe_error(error)
        finally:
            self.in_flight_count -= 1
        tokens, usage = response.usage, None
        if tokens.input_tokens or tokens.output_tokens:
            usage = Usage(tokens.input_tokens, tokens.output_tokens, tokens.cache_read_tokens)
        failure = self._check_response(message, response)
        return Response(response.text or "", failure, usage, tokens.cache_write_tokens)

    async def close(self) -> None:
        """Close the HTTP connections."""
        async with self._model:
            pass

    def _describe_error(self, error: Exception) -> Response:
        kind, fault, summary = next(entry for entry in _ERROR_KINDS if isinstance(error, entry[0]))
        detail = truncate_line(mask_secrets(str(error)), 500)
        if kind is exceptions.ModelConnectionError:
            detail = f"{self._model.base_url}: {detail}"
        detail = _URL_CREDENTIALS.sub("", detail)
        retry_after = getattr(error, "retry_after", None)
        if retry_after and fault == Fault.TRANSIENT:
            fault = Fault.RATE_LIMIT
        failure = CallResult(fault=fault, error=f"{summary} ({detail})", retry_after=retry_after)
        return Response(
            failure=failure,
            may_be_schema_error=kind
            in (exceptions.ModelRequestRejectedError, exceptions.UserError),
        )

    def _check_response(self, message: str, response: ModelResponse) -> CallResult | None:
        """Return the reason that `response` must not be used, if there is one."""
        fault, tokens = Fault.REQUEST, response.usage
        details = response.provider_details or {}
        if response.finish_reason == "length":
            error = (
                f"The reply was truncated at the output limit, after {tokens.output_tokens:,} "
                "tokens. Raise `max-tokens` on the job, or ask for a shorter output."
            )
        elif response.finish_reason == "content_filter" or details.get("refusal"):
            reason = details.get("refusal") or response.text or ""
            error = f"The provider refused to answer. {truncate_line(str(reason), 300)}".strip()
        elif self._is_prompt_truncated(message, tokens.input_tokens):
            error = (
                f"The server read only {tokens.input_tokens:,} tokens of a prompt that is longer "
                f"than its context. Raise the server's context length. {_SHORTEN_HINT}"
            )
        elif response.finish_reason == "error" or not (response.text or "").strip():
            fault, error = (
                Fault.TRANSIENT,
                "The provider returned no content, or an incomplete one.",
            )
        else:
            return None
        return CallResult(fault=fault, error=error)

    def _is_prompt_truncated(self, message: str, input_tokens: int) -> bool:
        """Ollama truncates with no error. A prompt has at least as many tokens as words."""
        if not self._is_local_server or input_tokens < _MIN_LOCAL_CONTEXT_TOKENS:
            return False
        return len(re.findall(r"\w+", message)) > input_tokens
