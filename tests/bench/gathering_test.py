"""The example of gathering particles gives one answer, on flat MPI and on Weft at any shape."""

import os

from programs import ProgramTest, launch, main


class Answer(ProgramTest):
    def checksum(self, threads: list[int], library: str, backend: str) -> str:
        command = [os.environ["PROGRAM"], library, "300"]
        output = self.output_of(launch(threads, command, WEFT_BACKEND=backend))
        self.assertRegex(output, f"^{sum(threads)} ranks, .* checksum [0-9a-f]{{16}}$")
        return output.split()[-1]

    def test_every_way_to_run_it(self) -> None:
        expected = self.checksum([1, 1], "mpi", "host")
        self.assertEqual(self.checksum([2], "weft", "shared"), expected)
        self.assertEqual(self.checksum([2, 3], "weft", "shared"), expected)


if __name__ == "__main__":
    main()
