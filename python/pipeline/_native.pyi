from collections.abc import Callable, Mapping, Sequence

def version() -> str: ...
def describe_dlpack(capsule: object, /) -> tuple[int, list[int], list[int], str, object]: ...

class InputArray:
    def __init__(
        self,
        data: int,
        axes: str,
        shape: Sequence[int],
        strides: Sequence[int],
        type: str,
        has_own_units: bool,
        alpha: int,
        cuda_device: int,
        /,
    ) -> None: ...

class LoadOptions:
    def __init__(
        self,
        device: str,
        threads: int,
        memory: int,
        variables: Mapping[str, str],
        limits: Mapping[str, str],
        plugins: Sequence[str],
        /,
    ) -> None: ...

class BatchOptions:
    def __init__(
        self,
        inputs: Sequence[str],
        output: str,
        frames: str,
        recursive: bool,
        force: bool,
        in_place: bool,
        fail_fast: bool,
        shard_index: int,
        shard_count: int,
        /,
    ) -> None: ...

class Pipeline:
    @staticmethod
    def from_file(path: str, options: LoadOptions, images: Mapping[str, str], /) -> Pipeline: ...
    @staticmethod
    def from_text(yaml: str, options: LoadOptions, images: Mapping[str, str], /) -> Pipeline: ...
    @staticmethod
    def from_stage(
        name: str, values: Sequence[tuple[str, object]], options: LoadOptions, images: Mapping[str, str], /
    ) -> Pipeline: ...
    def device(self) -> str: ...
    def files_have_changed(self) -> bool: ...
    def side_outputs(self) -> list[str]: ...
    def only_observes(self) -> bool: ...
    def run(
        self,
        input: InputArray,
        images: Mapping[str, InputArray],
        wants_image: bool,
        side_outputs: Sequence[str],
        type: str | None,
        stream: int,
        allocate: Callable[[list[int], str], int] | None,
    ) -> tuple[list[str], list[object]]: ...
    def run_files(
        self, options: BatchOptions, progress: Callable[[int, int], object] | None
    ) -> tuple[list[tuple[str, list[str], str, str, list[str]]], list[str], list[str]]: ...
