import os

from bifrost.base.system.files import scandir


def test_a_file_whose_whole_path_is_over_the_limit_is_listed_with_its_size(tmp_path):
    folder = tmp_path
    while len(str(folder)) < 3900:
        folder /= "d" * 100
    folder.mkdir(parents=True)
    inside = os.open(folder, os.O_RDONLY)
    os.close(os.open("f" * 250, os.O_CREAT | os.O_WRONLY, dir_fd=inside))
    os.close(inside)

    with scandir(folder) as entries:
        assert [(entry.name, entry.stat().st_size) for entry in entries] == [("f" * 250, 0)]
