#include "papillon/sampling/tasks.h"

#include <string.h>

void *tasks_extend(void *items, size_t *count, size_t item_size, size_t id)
{
    for (; *count <= id; ++*count)
        items = array_extend(items, *count, item_size);
    return items;
}

struct task *tasks_find(struct tasks *tasks, int tid)
{
    return MAP_ITEM(tasks->latest, tid, tid)->task;
}

static struct process *process_for(struct tasks *tasks, const struct task *parent, int pid, int tid)
{
    const struct task *sibling =
        parent && parent->process->pid == pid ? parent : tasks_find(tasks, pid);
    if (sibling && sibling->process->pid == pid && sibling->process->living)
        return sibling->process;
    struct process *process = tool_allocate(1, sizeof *process);
    *process = (struct process){.id = tasks->count, .pid = pid};
    if (parent && tid == pid)
        process->space = address_space_copy(&parent->process->space);
    return process;
}

struct task *tasks_fork(struct tasks *tasks, const struct task *parent, int pid, int tid)
{
    struct task *task = tool_allocate(1, sizeof *task), *earlier = tasks_find(tasks, tid);
    if (earlier)
        tasks_exit(tasks, earlier);
    *task = (struct task){.id = tasks->count,
                          .root = parent ? parent->root : tasks->count,
                          .tid = tid,
                          .process = process_for(tasks, parent, pid, tid),
                          .place = tasks->living_count};
    tasks_name(task, parent ? parent->name : "");
    task->process->living++;
    MAP_ITEM(tasks->latest, tid, tid)->task = task;
    *ARRAY_ADD(tasks->living, tasks->living_count) = task; // NOLINT(bugprone-sizeof-expression)
    *ARRAY_ADD(tasks->all, tasks->count) = task;           // NOLINT(bugprone-sizeof-expression)
    return task;
}

struct task *tasks_exec(struct tasks *tasks, int pid)
{
    struct task *task = tasks_find(tasks, pid);
    for (size_t i = 0; (!task || task->has_ended) && i < tasks->living_count; i++)
        if (tasks->living[i]->process->pid == pid)
            task = tasks->living[i];
    if (!task || task->has_ended)
        task = tasks_fork(tasks, NULL, pid, pid);
    MAP_ITEM(tasks->latest, tid, task->tid)->task = NULL;
    MAP_ITEM(tasks->latest, tid, pid)->task = task;
    task->tid = pid;
    address_space_free(&task->process->space);
    return task;
}

void tasks_name(struct task *task, const char *name)
{
    snprintf(task->name, sizeof task->name, "%s", name);
}

void tasks_exit(struct tasks *tasks, struct task *task)
{
    if (task->has_ended)
        return;
    task->has_ended = true;
    tasks->living[task->place] = tasks->living[--tasks->living_count];
    tasks->living[task->place]->place = task->place;
    if (--task->process->living == 0)
        address_space_free(&task->process->space);
}

void tasks_free(struct tasks *tasks)
{
    for (size_t i = tasks->count; i-- > 0;) {
        struct process *process = tasks->all[i]->process;
        if (process->id == i) {
            address_space_free(&process->space);
            free(process);
        }
        free(tasks->all[i]);
    }
    free(tasks->all);
    free(tasks->living);
    MAP_FREE(tasks->latest);
    *tasks = (struct tasks){0};
}
