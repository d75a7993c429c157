// Wraps each pane's module, whose default export it knows as `own`. The pane's `model` gains
// `isGone()` and `isOffline()`, about its kernel, and `find(id)`, which gives any widget's model.

// anywidget drops every message to a model whose module took over 2 s to load. Such a model gets
// ipywidgets' own handler back, and asks for the state that it missed.
async function catchUp(real) {
  try {
    await real._handle_comm_msg({ content: { data: {} } });
  } catch {
    if (!real.comm) return;
    const handle = Object.getPrototypeOf(Object.getPrototypeOf(real))._handle_comm_msg.bind(real);
    await new Promise((resolve) => {
      let asked;
      real.comm.on_msg(async (message) => {
        await handle(message);
        if (message.parent_header.msg_id === asked) resolve();
      });
      asked = real.comm.send({ method: "request_state" }, {});
    });
  }
}

// On a busy page the manager can give up just before it has the model.
function findModel(model, id) {
  const find = () => model.widget_manager.get_model(id);
  return find().catch(find);
}

export default () => {
  let real, caughtUp;

  // What a pane sends to a kernel that is gone is dropped, so that the pane goes on working.
  function withSafeModel({ model, ...rest }) {
    const isGone = () => !real.comm || !real.comm_live || Boolean(real.comm.jsServicesComm?.isDisposed);
    const isOffline = () => (model.widget_manager.kernel?.connectionStatus ?? "connected") !== "connected";
    const unlessGone = (name) => (...values) => isGone() || model[name](...values);
    const safe = { send: unlessGone("send"), save_changes: unlessGone("save_changes") };
    return { ...rest, model: { ...model, ...safe, isGone, isOffline, find: (id) => findModel(model, id) } };
  }

  return {
    initialize(context) {
      caughtUp = findModel(context.model, context.model.get("_pane_id")).then((found) => catchUp((real = found)));
      const started = caughtUp.then(() => own.initialize?.(withSafeModel(context)));
      return () => started.then((stop) => stop?.());
    },
    async render(context) {
      await caughtUp;
      context.el.lang = LANGUAGE;
      return own.render(withSafeModel(context));
    },
  };
};
