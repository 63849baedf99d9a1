// Results that outlive a reload. They are in this browser's own database, and nowhere else.
// A record has a `key`, the `file`, and once it is answered the `item` and the `model` that gave it.

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("crowdfeel");
  request.onupgradeneeded = () => request.result.createObjectStore("results", { keyPath: "key" });
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

/** Return the result of `work(store)`. Where the browser refuses, the page says so and goes on. */
async function inStore(work) {
  try {
    const transaction = (await database).transaction("results", "readwrite");
    const request = work(transaction.objectStore("results"));
    transaction.commit(); // At once, as the page may be about to close.
    await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    return request?.result;
  } catch {
    byId("unsaved").hidden = false;
  }
}

const savedRecords = async () => (await inStore((store) => store.getAll())) ?? [];
const save = (records) => inStore((store) => records.forEach((record) => store.put(record)));
const forget = (records) => inStore((store) => records.forEach(({ key }) => store.delete(key)));
