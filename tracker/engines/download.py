"""Downloads a model. A transfer that breaks off is taken up again where it was."""

import httpx
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

PATIENCE = httpx.Timeout(60, connect=4)
ATTEMPTS = 6


def download(url: str, size: int, title: str) -> bytes:
    """Stops soon after `size` bytes, whatever the server sends.

    Raises OSError with a cause that leaves out the address, which may hold a password.
    """
    content, reached = bytearray(), False

    def attempt() -> None:
        nonlocal reached
        rest = {"Range": f"bytes={len(content)}-"} if content else {}
        with client.stream("GET", url, headers=rest) as answer:
            reached = True
            if answer.raise_for_status().status_code != httpx.codes.PARTIAL_CONTENT:
                content.clear()
            progress.start()
            for chunk in answer.iter_bytes():
                content.extend(chunk)
                progress.update(task, completed=len(content))
                if len(content) > size:
                    break

    def passing(error: BaseException) -> bool:
        """With no network at all, further tries would only hold up the start."""
        if isinstance(error, httpx.HTTPStatusError):
            return error.response.is_server_error or error.response.status_code == 429
        broken = httpx.ReadError, httpx.RemoteProtocolError
        return isinstance(error, httpx.TransportError if reached else broken)

    progress = Progress(
        *Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True)
    )
    task = progress.add_task(f"Downloading {title}", total=size)
    retrying = Retrying(
        retry=retry_if_exception(passing),
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(0.25),
        reraise=True,
    )
    try:
        with httpx.Client(timeout=PATIENCE, follow_redirects=True) as client:
            retrying(attempt)
    except httpx.HTTPStatusError as error:
        raise OSError(f"HTTP {error.response.status_code}") from None
    except httpx.HTTPError as error:
        raise OSError(str(error) or type(error).__name__) from None
    except (httpx.InvalidURL, ValueError):
        raise OSError("the address, or a proxy in the environment, is not a valid URL") from None
    finally:
        if progress.live.is_started:
            progress.stop()
    return bytes(content)
