"""The Python interface and the command line behind one face, so that a test can drive both."""

import dataclasses
import json

from click.testing import CliRunner

from speakerid import AudioError, SpeakerBank, SpeakerIdError
from speakerid.cli import main


class Python:
    def __init__(self, path):
        self.path = path

    def enroll(self, name, files, existing="error"):
        with SpeakerBank(self.path) as bank:
            return dataclasses.asdict(bank.enroll(name, files, existing=existing))

    def identify_each(self, files):
        answers = []
        with SpeakerBank(self.path, create=False) as bank:
            for file in files:
                try:
                    answers.append(dataclasses.asdict(bank.identify(file)))
                except AudioError as error:
                    answers.append({"error": str(error)})
        return answers

    def identify(self, file):
        return self.identify_each([file])[0]

    def verify(self, name, file):
        with SpeakerBank(self.path, create=False) as bank:
            return dataclasses.asdict(bank.verify(name, file))


class CommandLine(Python):
    def enroll(self, name, files, existing="error"):
        return self._run("enroll", name, *files, "--existing", existing)[0]

    def identify_each(self, files):
        return self._run("identify", *files)

    def verify(self, name, file):
        return self._run("verify", name, file)[0]

    def _run(self, command, *arguments):
        result = CliRunner().invoke(main, [command, str(self.path), *map(str, arguments), "--json"])
        assert "Traceback" not in result.stderr
        answers = [json.loads(line) for line in result.stdout.splitlines()]
        failed = not answers or any("error" in answer for answer in answers)
        refused = any(answer.get("reason") for answer in answers)
        assert result.exit_code == (2 if failed else 1 if refused else 0)
        if not answers:
            raise SpeakerIdError(result.stderr)
        return answers
