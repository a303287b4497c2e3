"""The controller's slow work, after each piece of which its files are brought up to date."""

from collections.abc import Callable

from swinglab.errors import SwinglabError

Work = Callable[[], None]


class Saver:
    """Hands work to a worker, and keeps each file that could not be written for another try.

    Args:
        submit: Runs functions one at a time and in order, perhaps in another thread.
        save_calibration: Is called after all work, and must be cheap if nothing has changed.
        on_failure: Is told why a piece of work failed.

    Attributes:
        error: Why a file is not up to date, or empty text.
    """

    def __init__(
        self,
        submit: Callable[[Work], object],
        save_calibration: Work,
        on_failure: Callable[[str], None],
    ) -> None:
        self._submit, self._on_failure = submit, on_failure
        self._save_calibration = save_calibration
        self._unwritten: dict[str, Work] = {}
        self._given = self._done = 0  # Each thread writes only one of these.
        self.error = ""

    @property
    def busy(self) -> bool:
        return self._done < self._given

    def run(self, work: Work, is_report: bool = False) -> None:
        """Do the work, and then save. A report that fails shows in `error` too."""

        def run_and_save() -> None:
            failure = ""
            try:
                work()
            except SwinglabError as error:
                self._on_failure(failure := str(error))
            finally:
                self._save()
                if failure and is_report:
                    self.error = f"nothing could be learned from it: {failure}"
                self._done += 1

        self._given += 1
        self._submit(run_and_save)

    def write(self, name: str, write: Work) -> None:
        """Write a file, in place of any unwritten version of that name."""
        self.run(lambda: self._unwritten.update({name: write}))

    def retry(self) -> None:
        """Save what is not saved yet. This does not count as being busy."""
        self._submit(self._save)

    def _save(self) -> None:
        problems = []
        for name, write in [("calibration", self._save_calibration), *self._unwritten.items()]:
            try:
                write()
            except SwinglabError as error:
                problems.append(f"it is not saved yet, and will be tried again: {error}")
            else:
                self._unwritten.pop(name, None)
        self.error = problems[0] if problems else ""
