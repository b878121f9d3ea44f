/*
 * Finds a session's instances of a few classes, such as its files, wherever they are held.
 *
 * A search of the heap would take time for each object, and copy each page from the checkpoint for
 * the sake of a reference count. So each object is looked at once, while it is in the collector's
 * youngest generation. This is C because a signal's handler can't run here, where its exception
 * would be dropped.
 */
#include <stdbool.h>
#include <stdint.h>

#include "sandbox/zygote/python_api.h"

/*
 * Gives a function for gc.callbacks, which adds a weak reference to `found` for each young instance
 * of `classes`, and returns the number of young objects. `classes` is a list of pairs, the names of
 * a module and a class. Objects whose very type is in the set `ignored` are left out.
 */
EXPORT PyObject *cloche_watch_instances(PyObject *list_objects, PyObject *classes,
                                        PyObject *ignored, PyObject *found);

enum { MAX_CLASSES = 16, REMEMBERED_KINDS = 61 };

enum { STATE_LIST_OBJECTS, STATE_CLASSES, STATE_IGNORED, STATE_FOUND, STATE_DISCARD };

typedef struct Search {
    PyObject *classes[MAX_CLASSES];
    size_t count;
    PyObject *unwanted[REMEMBERED_KINDS];
} Search;

/* A class whose module has not been imported has no instances. */
static void find_classes(Search *search, PyObject *names)
{
    for (ssize_t i = 0; i < PyList_Size(names) && search->count < MAX_CLASSES; i++) {
        PyObject *pair = PyList_GetItem(names, i);
        PyObject *module = PyDict_GetItem(PyImport_GetModuleDict(), PyTuple_GetItem(pair, 0));
        PyObject *members = module ? PyModule_GetDict(module) : NULL;
        PyObject *class = members ? PyDict_GetItem(members, PyTuple_GetItem(pair, 1)) : NULL;

        PyErr_Clear();
        if (class)
            search->classes[search->count++] = class;
    }
}

static bool is_wanted(Search *search, PyObject *kind, PyObject *ignored)
{
    PyObject **unwanted = &search->unwanted[(uintptr_t)kind % REMEMBERED_KINDS];

    if (*unwanted == kind)
        return false;
    for (size_t i = 0; i < search->count; i++)
        if (PyType_IsSubtype(kind, search->classes[i]) && PySet_Contains(ignored, kind) == 0)
            return true;
    *unwanted = kind;
    return false;
}

static void keep(PyObject *state, PyObject *instance)
{
    PyObject *reference = PyWeakref_NewRef(instance, PyTuple_GetItem(state, STATE_DISCARD));

    if (!reference || PySet_Add(PyTuple_GetItem(state, STATE_FOUND), reference) < 0)
        PyErr_Clear();
    Py_DecRef(reference);
}

static PyObject *look_at_young(PyObject *state, PyObject *arguments)
{
    PyObject *phase = PyTuple_GetItem(arguments, 0);

    if (!phase)
        return NULL;
    if (PyUnicode_CompareWithASCIIString(phase, "start") != 0)
        return PyLong_FromLong(0);

    PyObject *young = PyObject_CallFunction(PyTuple_GetItem(state, STATE_LIST_OBJECTS), "i", 0);
    PyObject *ignored = PyTuple_GetItem(state, STATE_IGNORED);
    ssize_t count = young ? PyList_Size(young) : 0;
    Search search = { 0 };

    PyErr_Clear();
    find_classes(&search, PyTuple_GetItem(state, STATE_CLASSES));
    for (ssize_t i = 0; i < count; i++) {
        PyObject *object = PyList_GetItem(young, i);
        PyObject *kind = PyObject_Type(object);

        if (is_wanted(&search, kind, ignored))
            keep(state, object);
        Py_DecRef(kind);
    }
    Py_DecRef(young);
    PyErr_Clear();
    return PyLong_FromLong(count);
}

PyObject *cloche_watch_instances(PyObject *list_objects, PyObject *classes, PyObject *ignored,
                                 PyObject *found)
{
    static const PyMethodDef method = { "cloche_instances", look_at_young, PYTHON_VARARGS, NULL };
    PyObject *state = Py_BuildValue("OOOON", list_objects, classes, ignored, found,
                                    PyObject_GetAttrString(found, "discard"));
    PyObject *function = state ? PyCFunction_NewEx(&method, state, NULL) : NULL;

    Py_DecRef(state);
    return function;
}
