/** Knows whether a kernel would start a cell at once. */
import { type Kernel, KernelMessage } from '@jupyterlab/services';

/**
 * Returns a function that says whether the kernel has nothing to run, and calls `onIdle` whenever
 * its last cell ends. Its status alone cannot tell, as that is idle between two queued cells.
 */
export function watchIdle(kernel: Kernel.IKernelConnection, onIdle: () => void): () => boolean {
  const unfinished = new Set<string>();
  // Until we see a cell end, one may be running that began before this page connected.
  let hasSeenEnd = false;
  kernel.connectionStatusChanged.connect(() => {
    unfinished.clear();
    hasSeenEnd = false;
  });
  kernel.anyMessage.connect((_, { msg: { header } }) => {
    if (header.msg_type === 'execute_request') unfinished.add(header.msg_id);
  });
  kernel.iopubMessage.connect((_, message) => {
    const { msg_id, msg_type } = message.parent_header as KernelMessage.IHeader;
    if (!KernelMessage.isStatusMsg(message) || msg_type !== 'execute_request') return;
    if (message.content.execution_state !== 'idle') return void unfinished.add(msg_id);
    unfinished.delete(msg_id);
    hasSeenEnd = true;
    if (!unfinished.size) onIdle();
  });
  return () => hasSeenEnd && !unfinished.size && kernel.status === 'idle';
}
