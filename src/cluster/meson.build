# This part needs no broker, and serves virtual machines too.
needs = [backend, store]
library = static_library(
  'remote',
  'client/assignment.c',
  'client/remote_calls.c',
  'client/remote_lease.c',
  'protocol/blob_transfer.c',
  'protocol/codec.c',
  'protocol/env_advert.c',
  'protocol/job_spec.c',
  'protocol/output_transfer.c',
  'protocol/rpc.c',
  'transport/channel.c',
  'transport/channel_mux.c',
  'transport/subject.c',
  'worker/call_server.c',
  'worker/input_cache.c',
  'worker/job_handler.c',
  'worker/job_inputs.c',
  'worker/worker_context.c',
  dependencies: needs,
)
remote = declare_dependency(link_with: library, dependencies: needs)

if nats.found()
  needs = [remote, nats]
  library = static_library(
    'cluster',
    'client/remote_backend.c',
    'client/worker_registry.c',
    'protocol/heartbeat.c',
    'transport/broker.c',
    'transport/broker_mux.c',
    'transport/job_queue.c',
    'worker/consumer.c',
    'worker/job_threads.c',
    'worker/worker.c',
    dependencies: needs,
  )
  cluster = declare_dependency(link_with: library, dependencies: needs)
endif
