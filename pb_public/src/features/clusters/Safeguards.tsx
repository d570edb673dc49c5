import { useState } from "react";
import { listChanges, useSave } from "@/api/saving";
import type { Cluster } from "@/api/types";
import { PeoplePicker } from "@/features/people/TeamForm";
import { Dialog, DialogActions, useCloseDialog } from "@/ui/Dialog";
import { FieldError, Form, type FormValues, Submit } from "@/ui/Form";
import { Option } from "@/ui/Options";
import { toast } from "@/ui/Toast";

/** What only a cluster's owner sets: who approves, whether it takes two, and its protection. */
export function Safeguards({ cluster }: { cluster: Cluster }) {
  const close = useCloseDialog();
  const saveCluster = useSave("clusters", cluster);
  const [operators, setOperators] = useState(cluster.operators);

  async function save(values: FormValues) {
    await saveCluster({
      protected: Boolean(values.protected),
      require_second_approval: Boolean(values.require_second_approval),
      ...listChanges("operators", cluster.operators, operators),
    });
    toast(`Saved the safeguards of ${cluster.name}.`);
    close();
  }

  return (
    <Dialog title={`Safeguards of ${cluster.name}`}>
      <Form onSubmit={save}>
        <Option
          name="protected"
          label="Protected"
          hint="The cluster cannot be destroyed."
          defaultChecked={cluster.protected}
        />
        <Option
          name="require_second_approval"
          label="Require a second person's approval"
          hint="Nobody approves an intent that they requested."
          defaultChecked={cluster.require_second_approval}
        />
        <PeoplePicker legend="Operators" chosen={operators} onChange={setOperators} />
        <FieldError name="operators" />
        <p className="field-note">
          Operators approve and run intents, as the owner and admins do. That is root on every node.
          They see the cluster even without a share.
        </p>
        <DialogActions>
          <Submit>Save</Submit>
        </DialogActions>
      </Form>
    </Dialog>
  );
}
