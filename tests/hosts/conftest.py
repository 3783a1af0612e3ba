import pytest


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command on `text`, as in.mlir. Gives its exit code, its output and its errors."""
    from inplace._cli import main

    monkeypatch.chdir(tmp_path)

    def run(*words, text):
        (tmp_path / "in.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
        return main([*words, "in.mlir"]), *capsys.readouterr()

    return run


@pytest.fixture
def bufferize(command):
    def run(text, *flags):
        code, out, err = command("bufferize", "--bufferize-function-boundaries", *flags, text=text)
        assert code == 0, err
        return out

    return run
