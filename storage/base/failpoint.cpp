#include "storage/base/failpoint.hpp"

#include <array>

namespace meander {
namespace {

constexpr auto details = std::to_array<failpoint_details>({
    {failpoint::origin_sealed, "origin.sealed", "a source has sealed a step and sent it to its log"},
    {failpoint::origin_durable, "origin.durable",
     "every replica has synced a source's step, and no consumer has it yet"},
    {failpoint::origin_released, "origin.released", "a source has handed a durable step to its consumers"},
    {failpoint::origin_fenced, "origin.fenced", "a log's new owner has fenced and read one member"},
    {failpoint::origin_installed, "origin.installed",
     "a log's owner has copied it to the new set, which is not yet recorded"},
    {failpoint::origin_recorded, "origin.recorded",
     "a log's new set is recorded, and its owner is about to serve"},
    {failpoint::origin_replayed, "origin.replayed", "a restarted source has replayed a logged step"},
    {failpoint::log_before_sync, "log.before-sync", "a replica is about to write log entries"},
    {failpoint::log_after_sync, "log.after-sync",
     "a replica has synced log entries and not yet acknowledged them"},
    {failpoint::log_trimmed, "log.trimmed", "a replica has trimmed its logs to the stable step"},
    {failpoint::task_restored, "task.restored", "a task has restored its checkpoint"},
    {failpoint::task_processed, "task.processed", "a task has processed a step and not yet passed it on"},
    {failpoint::task_published, "task.published", "a task has passed a step on"},
    {failpoint::checkpoint_taken, "checkpoint.taken", "a task has saved its state, which is not yet on disk"},
    {failpoint::checkpoint_stored, "checkpoint.stored", "a checkpoint is on its task's own disk alone"},
    {failpoint::checkpoint_fetched, "checkpoint.fetched",
     "a node has stored some segments that it fetched from another"},
    {failpoint::checkpoint_replicated, "checkpoint.replicated",
     "a checkpoint is on all its nodes, and the controller does not know"},
    {failpoint::checkpoint_trimmed, "checkpoint.trimmed",
     "a node has erased checkpoints older than the stable step"},
    {failpoint::message_log_spilled, "message-log.spilled", "a message log has moved a position to disk"},
    {failpoint::regeneration_started, "regeneration.started",
     "a task has started a temporary copy of itself"},
    {failpoint::regeneration_delivered, "regeneration.delivered",
     "a temporary copy has regenerated a position"},
    {failpoint::controller_elected, "controller.elected", "a node has won the controller's lease"},
    {failpoint::controller_took_over, "controller.took-over",
     "a new controller has rewritten the cluster's record, and not yet the jobs'"},
    {failpoint::controller_admitted, "controller.admitted",
     "the controller has recorded a node, and not yet announced it"},
    {failpoint::controller_submitting, "controller.submitting",
     "the controller has reserved a job's name, and not yet recorded the job"},
    {failpoint::controller_submitted, "controller.submitted",
     "the controller has recorded a job, and not yet answered"},
    {failpoint::controller_placed, "controller.placed",
     "the controller has recorded a placement, and not yet announced it"},
    {failpoint::controller_stable, "controller.stable",
     "the controller has recorded a stable step, and not yet announced it"},
    {failpoint::controller_repaired, "controller.repaired",
     "the controller has recorded a rebuilt copy of a checkpoint"},
    {failpoint::controller_ended, "controller.ended",
     "the controller has recorded a job's end, and not yet announced it"},
    {failpoint::node_plan_received, "node.plan-received",
     "a node has a job's new plan, and has not yet acted on it"},
    {failpoint::node_job_erased, "node.job-erased", "a node has erased an ended job's checkpoints"},
    {failpoint::adaptation_queued, "adaptation.queued",
     "the controller has recorded a request for an adaptation, and not yet answered"},
    {failpoint::adaptation_begun, "adaptation.begun",
     "the controller has recorded an adaptation's beginning, and not yet announced it"},
    {failpoint::adaptation_voted, "adaptation.voted",
     "a task has checked an adaptation, and not yet reported its vote"},
    {failpoint::adaptation_copying, "adaptation.copying",
     "the controller has recorded an adaptation's standbys or new branch"},
    {failpoint::adaptation_restored, "adaptation.restored", "a standby has restored its checkpoint"},
    {failpoint::adaptation_caught_up, "adaptation.caught-up",
     "a standby has caught up, and not yet reported it"},
    {failpoint::adaptation_committed, "adaptation.committed",
     "the controller has recorded a commit, and not yet announced it"},
    {failpoint::adaptation_turned, "adaptation.turned", "a consumer has turned to new producers"},
    {failpoint::adaptation_applied, "adaptation.applied", "a task has switched to new options"},
    {failpoint::adaptation_aborted, "adaptation.aborted",
     "the controller has recorded an abort, and not yet announced it"},
    {failpoint::adaptation_ended, "adaptation.ended",
     "the controller has recorded that a committed adaptation is stable"},
    {failpoint::feedback_held, "feedback.held",
     "a task has taken a step's feedback, which is not yet in a checkpoint"},
    {failpoint::farm_emitted, "farm.emitted", "a head has handed records to a farm's worker"},
    {failpoint::farm_worked, "farm.worked", "a farm's worker has results, and has not yet sent them"},
    {failpoint::farm_collected, "farm.collected",
     "a head has taken in a farm's results, and not yet passed them on"},
    {failpoint::parts_scattered, "parts.scattered", "a head has sent out the parts of a record"},
    {failpoint::parts_exchanged, "parts.exchanged", "a data-parallel worker has sent a round's halo"},
    {failpoint::parts_gathered, "parts.gathered", "a head has gathered a record, and not yet passed it on"},
    {failpoint::partial_saved, "partial.saved", "a head has taken in a partial result"},
    {failpoint::switch_begun, "switch.begun",
     "a head has heard of a committed switch, and the old operation takes no more input"},
    {failpoint::switch_rebuilt, "switch.rebuilt",
     "a head has rebuilt its vector clock from its log, and found results missing"},
    {failpoint::switch_handed_over, "switch.handed-over",
     "a head is done with the old operation, and has not yet reported it"},
    {failpoint::broker_leased, "broker.leased",
     "a joining broker has a lease, and has not yet claimed an epoch"},
    {failpoint::broker_claimed, "broker.claimed",
     "a broker has claimed an epoch, whose matrices are not yet written"},
    {failpoint::broker_matrices_written, "broker.matrices-written",
     "a broker has written an epoch's matrices, and not yet advanced the epoch"},
    {failpoint::broker_advanced, "broker.advanced",
     "a broker has advanced the epoch, and not yet erased the old matrices"},
    {failpoint::broker_epoch_adopted, "broker.epoch-adopted",
     "a broker has taken up a new epoch's trees, and not yet told its neighbours"},
    {failpoint::broker_log_claimed, "broker.log-claimed",
     "a broker has recorded itself as the owner of a log, and not yet fenced it"},
    {failpoint::broker_holders_recorded, "broker.holders-recorded",
     "a log's owner has recorded other holders"},
    {failpoint::broker_appended, "broker.appended",
     "a log's owner has numbered events and sent them to the holders"},
    {failpoint::broker_copied, "broker.copied", "a holder has synced events and not yet acknowledged them"},
    {failpoint::broker_durable, "broker.durable",
     "every holder has synced events, and neither publisher nor subscriber knows"},
    {failpoint::broker_forwarded, "broker.forwarded", "a broker has passed events on to a neighbour"},
    {failpoint::broker_log_read, "broker.log-read", "a log's owner is about to answer a read"},
    {failpoint::broker_cursor_saved, "broker.cursor-saved",
     "a broker has saved a durable subscription's cursor"},
});

constexpr bool in_order() {
  for (std::size_t index = 0; index < details.size(); ++index) {
    if (static_cast<std::size_t>(details[index].point) != index) return false;
  }
  return true;
}

static_assert(in_order());

}  // namespace

std::span<const failpoint_details> all_failpoints() {
  return details;
}

}  // namespace meander
