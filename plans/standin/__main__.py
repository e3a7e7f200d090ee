"""The stand-in worker's command."""

import sys
from pathlib import Path

from .documents import WRITERS
from .handout import Handout, UnsupportedJobError
from .verifier import write_verdict


def answer_handout(prompt: Path) -> str:
    """Write the outputs or the problem of the hand-out at `prompt`, and return a summary."""
    handout = Handout(prompt)
    is_verifier = "`decision: accept`" in prompt.read_text(encoding="utf-8")
    try:
        if not is_verifier and handout.job not in WRITERS:
            raise UnsupportedJobError(
                f"I do not know the job {handout.job}. Use a real worker for it."
            )
        outputs = {
            handout.primary: (write_verdict if is_verifier else WRITERS[handout.job])(handout)
        }
    except UnsupportedJobError as error:
        handout.get_path("problem").write_text(f"Stand-in worker: {error}\n", encoding="utf-8")
        return f"reported a problem: {error}"
    if handout.blockers and "output.answers" in handout.values:
        is_same = outputs[handout.primary] == handout.read_text(f"previous.{handout.primary}")
        answer = "declined. I measured again, and" if is_same else "corrected. I measured again, so"
        lines = (f"- {name}: {answer} this agrees with the source.\n" for name in handout.blockers)
        outputs["answers"] = "".join(lines)
    for name, text in outputs.items():
        handout.get_path(f"output.{name}").write_bytes(text.encode(errors="replace"))
    return f"wrote {' and '.join(outputs)}"


def main(arguments: list[str]) -> int:
    """Answer the prompt file in `arguments`, and return the exit code."""
    try:
        (prompt,) = arguments
        print(f"Stand-in worker, not a model: {answer_handout(Path(prompt))}.")
    except (OSError, ValueError) as error:
        reason = error if len(arguments) == 1 else "Give one prompt file."
        print(f"{reason}\nUsage: python -m hornwork.plans.standin PROMPT", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
