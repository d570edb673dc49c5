import "./intents.css";
import { Page } from "@/ui/Page";
import { IntentList } from "./IntentList";

export function IntentsPage() {
  return (
    <Page
      title="Intents"
      description="Changes that people asked for. A runner plans each, and acts once it is approved."
    >
      <IntentList />
    </Page>
  );
}
