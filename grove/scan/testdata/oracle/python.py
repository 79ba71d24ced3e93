"""Reads paths from stdin. Prints path, line and name of each definition that Python's parser sees, or !path."""
import ast
import sys
import warnings

warnings.simplefilter("ignore")
for path in sys.stdin.read().splitlines():
    try:
        with open(path, "rb") as file:
            tree = ast.parse(file.read())
    except (SyntaxError, ValueError):
        print("!" + path)
        continue
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            print(path, node.lineno, node.name, sep="\t")
        elif type(node).__name__ == "TypeAlias":
            print(path, node.lineno, node.name.id, sep="\t")
