// Usage: node precompile.mjs PYODIDE_FOLDER OUT.zip
// Pyodide's standard library is source, and compiling it is most of its start-up. This writes a
// copy in which the modules that every start imports are bytecode. Only Pyodide can make that.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [folder, out] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(folder, "pyodide.mjs")).href);
const pyodide = await loadPyodide({ env: { PYTHONHASHSEED: "0" } });
pyodide.runPython(`
import csv, dataclasses, datetime, decimal, hashlib, importlib.metadata, json, pkgutil
import py_compile, statistics, sys, tomllib, uuid, zipfile
from pathlib import Path

library = next(path for path in sys.path if path.endswith(".zip"))
imported = {getattr(module, "__file__", None) for module in sys.modules.values()}
with zipfile.ZipFile(library) as old, zipfile.ZipFile("/tmp/new.zip", "w") as new:
    for name in old.namelist():
        content, path = old.read(name), f"{library}/{name}"
        if path in imported:
            Path("/tmp/module.py").write_bytes(content)
            unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
            py_compile.compile("/tmp/module.py", "/tmp/module.pyc", path, True, 0, unchecked)
            name, content = name + "c", Path("/tmp/module.pyc").read_bytes()
        new.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
`);
writeFileSync(out, pyodide.FS.readFile("/tmp/new.zip"));
