/* The network, on any MPI 3; and deaths, on one that has ULFM. */
#ifndef FTMR_PLATFORM_REAL_MPI_H
#define FTMR_PLATFORM_REAL_MPI_H

#include "network_calls.h"
#include "system.h"

/* ---- The process */

FTMR_FN void ftmr_end_mpi(void)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized)
        MPI_Finalize();
}

FTMR_EFFECT void ftmr_start_mpi(void)
{
    int started = 0, threads;
    MPI_Initialized(&started);
    if (!started) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threads);
        atexit(ftmr_end_mpi);
    }
}

FTMR_FN int ftmr_on_finalize(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    ftmr_process()->at_finalize();
    return MPI_SUCCESS;
}

/* MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF. */
FTMR_EFFECT void ftmr_at_finalize(void (*call)(void))
{
    int key;
    ftmr_process()->at_finalize = call;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, ftmr_on_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

FTMR_EFFECT bool ftmr_may_start_threads(void)
{
    int threads = MPI_THREAD_SINGLE;
    MPI_Query_thread(&threads);
    return threads != MPI_THREAD_SINGLE;
}

FTMR_EFFECT void ftmr_host_name(char *name)
{
    int size = 0;
    MPI_Get_processor_name(name, &size);
    name[size] = 0;
}

/* ---- Communicators */

FTMR_EFFECT int ftmr_comm_rank(MPI_Comm comm)
{
    int rank = 0;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

FTMR_EFFECT int ftmr_comm_size(MPI_Comm comm)
{
    int size = 1;
    MPI_Comm_size(comm, &size);
    return size;
}

FTMR_EFFECT int ftmr_comm_first_world_rank(MPI_Comm comm)
{
    MPI_Group group, world;
    int first = 0, in_world = 0;
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &first, world, &in_world);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return in_world;
}

FTMR_EFFECT bool ftmr_comm_duplicate(MPI_Comm comm, MPI_Comm *duplicate)
{
    return MPI_Comm_dup(comm, duplicate) == MPI_SUCCESS;
}

FTMR_EFFECT void ftmr_comm_free(MPI_Comm *comm) { MPI_Comm_free(comm); }

FTMR_EFFECT MPI_Errhandler ftmr_comm_return_errors(MPI_Comm comm)
{
    MPI_Errhandler former;
    MPI_Comm_get_errhandler(comm, &former);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return former;
}

FTMR_EFFECT void ftmr_comm_restore_errors(MPI_Comm comm, MPI_Errhandler former)
{
    MPI_Comm_set_errhandler(comm, former);
    MPI_Errhandler_free(&former);
}

FTMR_EFFECT void ftmr_comm_abort_on_errors(MPI_Comm comm)
{
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

/* ---- Messages */

FTMR_EFFECT bool ftmr_net_send(MPI_Comm comm, int peer, int tag, const void *data, size_t bytes,
                               MPI_Request *request)
{
    return MPI_Issend(data, (int)bytes, MPI_BYTE, peer, tag, comm, request) == MPI_SUCCESS;
}

FTMR_EFFECT bool ftmr_net_probe(MPI_Comm comm, int tag, ftmr_probed *probed)
{
    int found = 0;
    MPI_Status about;
    if (MPI_Improbe(MPI_ANY_SOURCE, tag, comm, &found, &probed->message, &about) != MPI_SUCCESS ||
        !found)
        return false;
    probed->peer = about.MPI_SOURCE;
    MPI_Get_count(&about, MPI_BYTE, &probed->bytes);
    return true;
}

FTMR_EFFECT bool ftmr_net_receive(ftmr_probed *probed, void *data, MPI_Request *request)
{
    return MPI_Imrecv(data, probed->bytes, MPI_BYTE, &probed->message, request) == MPI_SUCCESS;
}

FTMR_EFFECT bool ftmr_net_test(MPI_Request request, bool *is_complete)
{
    int complete = 0, result = MPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE);
    *is_complete = complete;
    return result == MPI_SUCCESS;
}

FTMR_EFFECT bool ftmr_net_finish(MPI_Request *request)
{
    return MPI_Wait(request, MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

FTMR_EFFECT void ftmr_net_progress(MPI_Comm comm)
{
    int found;
    MPI_Iprobe(ftmr_comm_rank(comm), 0, comm, &found, MPI_STATUS_IGNORE);
}

/* Spins while an answer is likely to be near, and then leaves the processor to ranks that work. */
FTMR_EFFECT void ftmr_net_idle(double quiet_seconds)
{
    if (quiet_seconds > 2e-3)
        ftmr_sleep(quiet_seconds > 0.1 ? 1e-3 : quiet_seconds / 100 + 3e-5);
    else if (quiet_seconds > 2e-5)
        sched_yield();
}

/* ---- Deaths */

#ifdef FTMR_HAS_ULFM
FTMR_EFFECT bool ftmr_ulfm_is_on(void)
{
    int *enabled = NULL, found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, (void *)&enabled, &found);
    return found && *enabled;
}

FTMR_EFFECT void ftmr_comm_find_dead(MPI_Comm comm, int *known,
                                     void (*add)(void *context, int rank), void *context)
{
    MPI_Group failed, all;
    int count = 0;
    if (MPIX_Comm_get_failed(comm, &failed) != MPI_SUCCESS)
        return;
    MPI_Group_size(failed, &count);
    if (count > *known) {
        MPI_Comm_group(comm, &all);
        for (int i = 0, rank; i < count; i++)
            if (MPI_Group_translate_ranks(failed, 1, &i, all, &rank) == MPI_SUCCESS)
                add(context, rank);
        MPI_Group_free(&all);
        MPIX_Comm_ack_failed(comm, count, known);
    }
    if (failed != MPI_GROUP_EMPTY)
        MPI_Group_free(&failed);
}

FTMR_EFFECT bool ftmr_comm_agree(MPI_Comm comm, int *flags)
{
    return MPIX_Comm_agree(comm, flags) == MPI_SUCCESS;
}

FTMR_EFFECT bool ftmr_comm_shrink(MPI_Comm comm, MPI_Comm *survivors)
{
    return MPIX_Comm_shrink(comm, survivors) == MPI_SUCCESS;
}
#endif

#endif
