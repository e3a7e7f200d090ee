"""The timing of launches: backoff, rate limits and the request rate, shared by a worker's jobs."""

MAX_BACKOFF_SECONDS = 300.0
# The bounds of the pause after a rate limit that gives no `retry_after`.
MIN_RATE_LIMIT_PAUSE_SECONDS = 0.1
MAX_RATE_LIMIT_PAUSE_SECONDS = 60.0


class Throttle:
    """Decides when one worker may be called. All times are values of `time.monotonic`.

    Concurrency drops to one at a rate limit, and rises by one with each answer.
    """

    def __init__(self, jobs: int, backoff: float, relaunches: int, max_rpm: float | None) -> None:
        self._max_concurrency = self._concurrency = jobs
        self._backoff, self._relaunches = backoff, relaunches
        self._launch_interval = 60 / max_rpm if max_rpm else 0.0
        self._in_flight_count = 0
        self._next_launch_time = 0.0
        self.paused_until = 0.0
        # Calls that were in flight together fail together, and count as one pause.
        self._pause_count = 0
        self._last_pause_time = float("-inf")
        self._rate_limited_since: float | None = None

    @property
    def is_saturated(self) -> bool:
        """Whether a call must return before another is launched."""
        return self._in_flight_count >= self._concurrency

    @property
    def ready_time(self) -> float:
        """The earliest time of the next launch."""
        return max(self.paused_until, self._next_launch_time)

    def get_backoff(self, failure_count: int) -> float:
        """Return the delay after `failure_count` failures. It doubles for each allowed relaunch."""
        exponent = max(0, min(failure_count, self._relaunches, 30) - 1)
        return min(self._backoff * 2.0**exponent, MAX_BACKOFF_SECONDS)

    def record_launch(self, now: float) -> None:
        """Count a call as in flight."""
        self._in_flight_count += 1
        self._next_launch_time = now + self._launch_interval

    def record_return(self) -> None:
        """Count a call as returned, whatever its result."""
        self._in_flight_count -= 1

    def record_answer(self, launch_time: float) -> None:
        """Reset the backoff, unless the answered call was launched before the last pause."""
        if launch_time >= self._last_pause_time:
            self._pause_count, self._rate_limited_since = 0, None
            self._concurrency = min(self._concurrency + 1, self._max_concurrency)

    def record_failure(self, launch_time: float, now: float) -> None:
        """Pause the worker for its backoff."""
        self._count_pause(launch_time, now)
        self.paused_until = max(self.paused_until, now + self.get_backoff(self._pause_count))

    def record_rate_limit(self, launch_time: float, now: float, retry_after: float | None) -> float:
        """Pause the worker. Returns the seconds from its first rate limit until it resumes."""
        self._count_pause(launch_time, now)
        if not retry_after:
            base = max(self._backoff, MIN_RATE_LIMIT_PAUSE_SECONDS)
            delay = base * 2.0 ** min(self._pause_count - 1, 30)
            retry_after = min(delay, MAX_RATE_LIMIT_PAUSE_SECONDS)
        self.paused_until = max(self.paused_until, now + retry_after)
        self._concurrency = 1
        if self._rate_limited_since is None:
            self._rate_limited_since = now
        return self.paused_until - self._rate_limited_since

    def _count_pause(self, launch_time: float, now: float) -> None:
        if launch_time >= self._last_pause_time:
            self._pause_count += 1
            self._last_pause_time = now
