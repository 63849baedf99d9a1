// What a page's request to its server may end in.

class Refusal extends Error {
  /** Without a `status`, the server itself gave no answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}
