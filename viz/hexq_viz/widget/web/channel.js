// Requests to Python. Only one is in flight, so a drag cannot build up a backlog in the kernel.

const REPLY_TIMEOUT_MILLISECONDS = 4000;
const EDIT_TYPES = ["edit", "history", "restore"];

export const createId = () => Math.random().toString(36).slice(2);

export class Channel {
  #queue = [];
  #inFlight = null;
  #timer = null;

  /** `onWaitingChange(isWaiting)` reports a reply that is overdue, and its arrival. */
  constructor(model, onWaitingChange) {
    Object.assign(this, { model, onWaitingChange });
    model.on("msg:custom", this.#handleReply);
  }

  /** Whether an edit has not been sent yet, which makes the result of the one in flight stale. */
  get hasQueuedEdit() {
    return this.#queue.some(({ request }) => EDIT_TYPES.includes(request.type));
  }

  get hasUnansweredEdit() {
    return this.hasQueuedEdit || EDIT_TYPES.includes(this.#inFlight?.request.type);
  }

  /** Resolve to `{result, error}`. A queued request with the same `key` is dropped, and resolves to `{}`. */
  send(request, key = null) {
    const index = this.#queue.findIndex((entry) => key !== null && entry.key === key);
    if (index >= 0) this.#queue.splice(index, 1)[0].resolve({});
    const { promise, resolve } = Promise.withResolvers();
    this.#queue.push({ request: { ...request, id: createId() }, key, resolve });
    this.#sendNext();
    return promise;
  }

  close() {
    clearTimeout(this.#timer);
    this.model.off("msg:custom", this.#handleReply);
  }

  #sendNext() {
    if (this.#inFlight || !this.#queue.length) return;
    this.#inFlight = this.#queue.shift();
    this.#timer = setTimeout(() => this.onWaitingChange(true), REPLY_TIMEOUT_MILLISECONDS);
    this.model.send(this.#inFlight.request);
  }

  #handleReply = (reply) => {
    if (reply.id !== this.#inFlight?.request.id) return; // It is for another view of the same widget.
    clearTimeout(this.#timer);
    this.onWaitingChange(false);
    this.#inFlight.resolve(reply);
    this.#inFlight = null;
    this.#sendNext();
  };
}
